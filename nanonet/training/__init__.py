"""Training: one step, one epoch, and the loop around them."""

"""From what users pass to the arrays that a network takes."""

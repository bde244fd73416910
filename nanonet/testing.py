"""Property tests for layers of your own."""

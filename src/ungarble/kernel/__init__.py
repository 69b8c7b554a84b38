"""What the bytes show: the compiled kernel and the model."""

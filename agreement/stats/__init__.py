"""Statistics as pure functions of NumPy arrays."""

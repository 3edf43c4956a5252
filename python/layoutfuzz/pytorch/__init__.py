"""What the subjects of PyTorch share."""

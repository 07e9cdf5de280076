"""Work on whole PyTorch models."""

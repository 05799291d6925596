"""What one visitor has loaded, fitted and left running. Nothing here draws."""

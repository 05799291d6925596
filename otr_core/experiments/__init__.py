"""Compares methods on studies whose true effects are known. No fit depends on this package."""

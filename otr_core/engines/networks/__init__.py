"""Dense networks with one trainer. Only `descent` imports JAX, and only training imports it."""

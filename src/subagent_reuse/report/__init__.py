"""What coding agents cost, what this product adds and saves, and a page of what is known."""

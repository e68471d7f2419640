"""Compare what agents saw with what is there now."""

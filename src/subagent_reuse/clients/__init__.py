"""The coding agents whose work is learnt from."""

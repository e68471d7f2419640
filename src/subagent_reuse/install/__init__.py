"""Put the product into a client's configuration, check it there, and take it out again.

`installer.py` has the table of clients, and is the place to start.
"""

"""The types that every layer speaks in. How they are stored is up to `store.records`."""

"""The index and the journal. All SQL is here."""

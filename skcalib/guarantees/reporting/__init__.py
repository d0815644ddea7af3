"""The certificate: its fields and its wording."""

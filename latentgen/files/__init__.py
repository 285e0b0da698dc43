"""Any file to rows; shared by every kind of data."""

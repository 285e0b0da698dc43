"""Reading files of any format and encoding as rows; atomic writes, format versions and the cache."""

"""Everything that touches a file or another library's containers."""

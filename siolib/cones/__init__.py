"""What a decision reveals: the cone of objectives under which it is optimal."""

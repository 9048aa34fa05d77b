"""Forward problems with discrete decisions: integer programs, solvers, rankings and routes."""

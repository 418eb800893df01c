"""Transfer, beside not transferring and beside skada."""

"""Policies: one file each, found through the entry-point group `convrec.policies`."""

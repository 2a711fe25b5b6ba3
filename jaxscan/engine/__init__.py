"""Wires a run together: from paths to projects, through the rules, to a report or to fixes."""

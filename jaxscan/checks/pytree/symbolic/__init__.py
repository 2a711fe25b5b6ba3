"""An evaluator for the little Python that constructors, flatten and unflatten are written in.

Containers and instances are real, and the user's data are symbols. A branch on a symbol is a
decision; another path is another run from the start, with one more decision flipped.
"""

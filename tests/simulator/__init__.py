"""A stand-in for TouchDesigner's `td`, with the traps that its documentation and users report.

Every public name on its classes is TouchDesigner's own, which `test_td_names.py` checks. What the
simulator needs for itself starts with an underscore.
"""

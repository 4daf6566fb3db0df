"""What runs inside the sandbox, in the project's interpreter: standard library only, 3.9 on.

The package is loaded by its path under another name, so its imports are relative.
"""

"""The calls that `import genecad` offers."""

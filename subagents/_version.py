# Also in the address of the page's scripts, so that a browser keeps none of an older release.
__version__ = "0.2.0"

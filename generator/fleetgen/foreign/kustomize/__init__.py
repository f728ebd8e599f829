"""Works out the objects that kustomize, Flux and Argo CD make of a repository's files, and runs none of those tools.

A change that cannot be followed is noted beside the object, so that nothing is called right or the same without it.
"""

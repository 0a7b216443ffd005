"""RNA-seq and proteins: from users' files to hints, and from hints to better genes."""

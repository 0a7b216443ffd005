"""An annotation as the files that NCBI and ENA take, or as GFF3 with locus tags and products."""

name: Pipeline

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test-profile:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        include:
          - { nextflow: latest-stable, java: 25 }
          - { nextflow: "24.10.0", java: 21 } # Its Groovy cannot run on Java 25.
    steps:
      - uses: actions/checkout@v7
      - uses: nf-core/setup-nextflow@v3
        with:
          version: ${{ matrix.nextflow }}
          java-version: ${{ matrix.java }}
      - run: ENGINE=docker containers/build cpu
      - run: nextflow run . -profile test,docker --outdir results
      - name: Compare with genecad predict
        run: |
          docker run --rm --volume "$PWD:/project" --workdir /project localhost/genecad:cpu \
            genecad predict -i python/genecad/data/example/arabidopsis.fa.gz -o out
          cmp out/arabidopsis_GeneCAD_final.gff results/arabidopsis_GeneCAD_final.gff

name: Publish images

on:
  release:
    types: [published]
  workflow_dispatch:

permissions:
  contents: read
  packages: write

jobs:
  publish:
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        variant: [cpu, cuda]
    env:
      VARIANT: ${{ matrix.variant }}
    steps:
      - uses: actions/checkout@v7
      - name: Make room for the CUDA libraries
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - run: ENGINE=docker containers/build "$VARIANT"
      - uses: docker/login-action@v4
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - name: Push as VERSION-VARIANT
        run: |
          version=$(docker run --rm "localhost/genecad:$VARIANT" genecad --version | cut -d ' ' -f 2)
          image=ghcr.io/${GITHUB_REPOSITORY,,}:$version-$VARIANT
          docker tag "localhost/genecad:$VARIANT" "$image"
          docker push "$image"

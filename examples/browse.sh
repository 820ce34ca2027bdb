#!/bin/sh
# Browses and searches a mount with shell tools.
# tfr-mount examples/sample mnt && examples/browse.sh mnt/test
set -eu
cd "$1"

echo "The first record:"
cat records/00000000/record.txt

echo "Boxes of each class:"
sort records/*/image/object/class/text.txt | uniq -c

echo "Records with a triangle:"
ls by/image/object/class/text/triangle

echo "The record of test_7.jpg has these labels:"
jq -c . by/image/filename/test_7.jpg/*/image/object/class/label.json

echo "$(grep -cx '\[2\]' records/*/image/class/label.json | grep -c ':1$') records of class 2"

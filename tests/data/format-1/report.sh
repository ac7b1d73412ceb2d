#!/bin/sh
echo "#TUNE score=$1" >&2

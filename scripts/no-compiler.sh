#!/usr/bin/env bash
# Stands in for a C compiler and an archiver in a build that is only type-checked. It leaves each
# output empty.
previous=
for word; do
  case $word in
    -Fo?*) touch "${word#-Fo}" ;;
    -out:*) touch "${word#-out:}" ;;
    *.a) touch "$word" ;;
  esac
  [ "$previous" != -o ] || touch "$word"
  previous=$word
done

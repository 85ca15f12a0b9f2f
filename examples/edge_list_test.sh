#!/bin/sh
# usage: edge_list_test.sh GRAPH_ATTENTION
# Reports in TAP whether the example reads each edge list as the same graph, or names the cause.
program=$1
file=$(mktemp)
trap 'rm -f "$file"' EXIT

# expect NAME TEXT OUTPUT
expect() {
  printf '%b' "$2" >"$file"
  if "$program" "$file" 2>&1 | grep -qF -- "$3"; then echo "ok - $1"; else echo "not ok - $1"; fi
}

graph='3 nodes, 3 edges, largest in-degree 2'
expect 'a heading' 'src,dst\n0,1\n2,1\n1,0\n' "$graph"
expect 'comments, tabs and spaces' '# Nodes: 3\n0\t1\n  2  1\n1 0' "$graph"
expect 'a spreadsheet' '\0357\0273\0277Friends;;\r\n\r\n"a";"b";\r\n"10";"20";\r\n30;20.0;\r\n;;\r\n20;10;\r\n' "$graph"
expect 'a third column' 'a,b,weight\n0,1,0.5\n' 'line 2: expected two columns'
expect 'named columns' ',Target,Source,weight\n0,1,0,0.5\n1,1,2,0.5\n2,0,1,0.5\n' "$graph"
expect 'exponents' '0.0e+00 1.0e+00\n2.0e+00 1.0e+00\n1.0e+00 0.0e+00\n' "$graph"
expect 'a failed formula' '0,1\n#N/A,2\n' "line 2: '#N/A' is not a node number"
expect 'a name for a number' '0,1\n1,two\n' "line 2: 'two' is not a node number"
expect 'a separator of thousands' '0,"1,234"\n' "line 1: '1,234' is not a node number"
expect 'UTF-16' '\0377\03760\0000,\00001\0000' 'save it as UTF-8'
expect 'no edges' 'src,dst\n' 'has no line of two node numbers'
echo 1..11

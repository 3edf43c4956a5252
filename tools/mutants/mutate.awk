# awk -v list=LIST -v out=OUT -f mutate.awk CORE.ll CORE.ll
# Writes LLVM's text again with a switch at each place of the core where a small mistake can be made, and lists their
# numbers, places and changes. The first reading is for the debug information at the file's end.
BEGIN {
  pairs = "slt sle sle slt sgt sge sge sgt ult ule ule ult ugt uge uge ugt eq ne ne eq " \
          "add sub sub add mul add fadd fsub fsub fadd fmul fdiv"
  for (i = split(pairs, words, " "); i > 0; i -= 2) other[words[i - 1]] = words[i]
}

function field(name) {
  return match($0, name ": [^,)]+") ? substr($0, RSTART + length(name) + 2, RLENGTH - length(name) - 2) : ""
}

# Every instance of a template has the same switch.
function number_of(change,    key) {
  key = place "\t" change
  if (!(key in numbers)) print (numbers[key] = ++mutants) "\t" key > list
  return numbers[key]
}

# Prints what sets `name ".on"`, and notes the mutant as met where `differs` holds.
function switch_for(change, differs,    number) {
  number = number_of(change)
  print "  " name ".on = call i1 @is_mutant(i32 " number ", i1 " differs "), !dbg " $NF > out
}

NR == FNR {
  if ($0 !~ /^![0-9]+ = /) next
  if (/!DIFile\(/) paths[$1] = field("filename")
  else if (/!DILocation\(/) { lines[$1] = field("line") ":" field("column"); scopes[$1] = field("scope") }
  else files[$1] = field("file")
  next
}

# The switch of a call splits its block, so a later phi must name the block's last part. The first block has no label
# in the text; its number is below that of all others.
/^define / { split("", last_parts); block = "first"; least_label = 0 }
/^[0-9]+:/ { block = "%" ($1 + 0); if (!least_label) least_label = $1 + 0 }
$3 == "phi" {
  for (i = 4; i < NF; ++i) {
    from = substr($i, 2) + 0 < least_label ? "first" : $i
    if ($(i + 1) ~ /^\]/ && $i ~ /^%/ && from in last_parts) $i = last_parts[from]
  }
}

{
  place = ""
  if (match($0, /, !dbg ![0-9]+$/)) place = paths[files[scopes[$NF]]]
  # The workarounds have a test of their own, and most are for one processor or release.
  if (place !~ /core\/(runtime|operators)\// || place ~ /workarounds|suspect/ || lines[$NF] ~ /^0:|:$/) {
    print > out
    next
  }
  sub(/.*core\//, "core/", place)
  sub(/"$/, "", place)
  place = place ":" lines[$NF]
  name = "%m" FNR
  operation = $3 == "icmp" ? $4 : $3
}

$2 == "=" && operation in other {
  result = $1
  type = $3 == "icmp" ? "i1" : $(NF - 4)
  if (type !~ /^(i[0-9]+|float|double)$/) { print > out; next }
  $1 = name ".right"
  print > out
  $1 = name ".wrong"
  $(operation == $3 ? 3 : 4) = other[operation]
  print > out
  print "  " name ".differs = " (type ~ /^i/ ? "icmp ne " : "fcmp une ") type " " name ".right, " name ".wrong" > out
  switch_for(operation " to " other[operation], name ".differs")
  print "  " result " = select i1 " name ".on, " type " " name ".wrong, " type " " name ".right" > out
  next
}

$1 == "br" && $2 == "i1" {
  condition = substr($3, 1, length($3) - 1)
  switch_for("never true", condition)
  print "  " name " = select i1 " name ".on, i1 false, i1 " condition > out
  $3 = name ","
}

# A call of the core's own that gives no result, and is no constructor or destructor.
$1 == "call" && $2 == "void" && $3 ~ /^@_ZNK?10layoutfuzz/ && $3 !~ /[CD][012]E/ && !/ sret\(/ {
  switch_for("call dropped", "true")
  print "  br i1 " name ".on, label " name ".after, label " name ".call\n" substr(name, 2) ".call:" > out
  print $0 "\n  br label " name ".after\n" substr(name, 2) ".after:" > out
  last_parts[block] = name ".after"
  next
}

{ print > out }

END {
  print "@chosen_mutant = external global i32\n@mutants_met = external global i8*" > out
  print "define internal i1 @is_mutant(i32 %number, i1 %differs) alwaysinline {" > out
  print "  %met = load i8*, i8** @mutants_met\n  %at = getelementptr i8, i8* %met, i32 %number" > out
  print "  %before = load i8, i8* %at\n  %now = zext i1 %differs to i8\n  %after = or i8 %before, %now" > out
  print "  store i8 %after, i8* %at\n  %chosen = load i32, i32* @chosen_mutant" > out
  print "  %on = icmp eq i32 %chosen, %number\n  ret i1 %on\n}" > out
}

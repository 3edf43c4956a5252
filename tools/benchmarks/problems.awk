# Writes the same small problems as benchdnn's batch files and as programs, into the folder `out`.
# Each of reorder, sum and add gets `count` of them, which go round `shapes` shapes, at most 2160.
BEGIN {
  split("abcd acdb aBcd8b", tags)
  split("reorder sum binary", drivers)
  for (d = 1; d <= 3; ++d) {
    batch = out "/" drivers[d] ".batch"
    for (i = 0; i < count; ++i) {
      # 877 and 2160 have no common factor, so that a few shapes are as varied as many.
      k = i % shapes * 877 % 2160
      shape = (1 + k % 3) "x" (1 + int(k / 3) % 20) "x" (1 + int(k / 60) % 6) "x" (1 + int(k / 360))
      from = tags[1 + int(i % shapes / 3) % 3]
      to = d == 1 ? tags[1 + (int(i % shapes / 3) + 1) % 3] : from
      program = sprintf("%s/%s-%04d.lf", out, drivers[d], i / 240)
      print "a" i " = array shape=" shape " layout=" from >program
      if (d == 1) {
        print "--stag=" from " --dtag=" to " " shape >batch
        print "y" i " = copy a" i " layout=" to >program
      } else {
        print "--sdt=f32:f32 --stag=" from ":" from " --dtag=" to (d == 2 ? " " : " --alg=ADD " shape ":") shape >batch
        print "b" i " = array shape=" shape " layout=" from >program
        print "y" i " = " (d == 2 ? "sum" : "add") " a" i " b" i " layout=" to >program
        print "drop b" i >program
      }
      print "drop a" i "\ndrop y" i >program
    }
  }
}

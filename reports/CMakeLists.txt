layoutfuzz_sources(sources . catalogue)
layoutfuzz_library(reports ${sources})
target_link_libraries(layoutfuzz_reports PUBLIC layoutfuzz::triage PRIVATE pugixml::pugixml)

# The folder page/ as one page.
foreach(name page.html page.css elements.js findings.js coverage.js workload.js page.js)
  layoutfuzz_read(${name} page/${name})
endforeach()
string(CONFIGURE "${page.html}" page @ONLY)
layoutfuzz_embed(layoutfuzz_reports page_template "${page}")

layoutfuzz_test(reports layoutfuzz::reports layoutfuzz::subjects ROOMS catalogue)

# ---- The data ----
path <- commandArgs(trailingOnly = TRUE)
if (source_kind == "export") {
  cat("R cannot read this report's data file just as mixreport did, so this script takes", export_name, "\n")
  cat("instead, which --export-data writes. The reading of the original file is not checked.\n")
  if (is.na(data_md5)) {
    cat("That table was not written. Run mixreport again with --export-data.\n")
    quit(status = 2)
  }
}
if (length(path) != 1 || !file.exists(path)) {
  cat(if (length(path) == 1) paste("There is no file", path) else "Usage: Rscript validate.R DATA", "\n")
  quit(status = 2)
}
folder <- dirname(gsub("~+~", " ", sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)[1]), fixed = TRUE))
exported <- file.path(folder, export_name)
if (source_kind == "export" && tools::md5sum(path) == {{ doc.inputs[0].md5 | r_literal }} && file.exists(exported)) path <- exported
cat("Files\n")
record(tools::md5sum(path) == data_md5, paste(basename(path), "has the hash of the file that was analysed"))
for (table in tables) {
  beside <- file.path(folder, table$name)
  if (file.exists(beside)) record(tools::md5sum(beside) == table$md5, paste(table$name, "is as the report wrote it"))
}
data <- read.csv(path, colClasses = "character", na.strings = character(), check.names = FALSE, encoding = "UTF-8")
data[] <- lapply(data, trimws, whitespace = "[\\h\\v\u200b-\u200d\u2060\ufeff]")
if (source_kind == "export") data[[1]] <- sub("^'(?=[-=+@])", "", data[[1]], perl = TRUE)


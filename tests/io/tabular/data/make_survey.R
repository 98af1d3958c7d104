# Writes survey.RData, an invented survey with the column classes that R users have: Rscript make_survey.R
answers <- data.frame(
  village = factor(c("柏原", "須川", NA)),
  born = as.Date(c("1950-01-01", NA, "2001-12-31")),
  met = as.POSIXct(c("2015-01-01 00:30", "2015-07-01 12:00", NA), tz = "Asia/Tokyo"),
  ticked = c(TRUE, NA, FALSE),
  count = c(1L, NA, 3L),
  note = c("na", NA, "NA")
)
answers$coded <- structure(c(1, 2, 9), labels = c(old = 1, young = 2), na_values = 9,
                           class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
class(answers) <- c("tbl_df", "tbl", "data.frame")
places <- data.frame(people = c(410, 820), row.names = c("柏原", "須川"))
seed <- 1
save(answers, places, seed, file = "survey.RData")

# Rscript peer_bam.R ANSWERS.csv. Prints, as JSON, the CPU time of mgcv's bam and the change that it finds in each word.
suppressMessages(library(mgcv))
rows <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE)
rows$cohort_exposure <- rows$cohort * rows$exposure
timing <- system.time({
  fit <- bam(
    cbind(used, asked - used) ~ cohort * exposure + s(unit, bs = "re") + s(unit, cohort, bs = "re") +
      s(word, bs = "re") + s(word, cohort, bs = "re") + s(word, exposure, bs = "re") + s(word, cohort_exposure, bs = "re"),
    binomial, rows, discrete = TRUE, nthreads = 1
  )
})
rows$rate <- fitted(fit)
change <- tapply(rows$rate * rows$cohort, rows$word, mean) * 200
cat(jsonlite::toJSON(list(cpu = sum(timing[1:2]), change = as.list(change)), auto_unbox = TRUE), "\n")

# irace for peer_irace.py, which states the set-up. The argument is a file with the scenario.
# Prints "run INSTANCE BOUND CODES..." and reads "COST TIME", or "stop" when the time is used up.
# Ends with "best CODES...", if there is an incumbent.
suppressPackageStartupMessages(library(irace))
replies <- file("stdin", "r")
scenario <- eval(parse(commandArgs(trailingOnly = TRUE)))

say <- function(...) {
  cat(..., "\n")
  flush(stdout())
}

say_best <- function(configurations) {
  say("best", unlist(configurations[1L, scenario$parameters$names]))
}

# irace logs nothing until a race ends. This ranks the survivors as it would if the race ended now.
say_leader <- function() {
  race <- Find(function(frame) all(c("Results", "alive", "elite_safe") %in% names(frame)),
               sys.frames())
  if (is.null(race)) return()
  measured <- which(race$alive & colSums(!is.na(race$Results)) > 0L)
  if (length(measured) == 0L) return()
  ranks <- irace:::overall_ranks(race$Results[, measured, drop = FALSE], test = race$stat_test)
  say_best(race$configurations[measured[which.min(ranks)], , drop = FALSE])
}

scenario$targetRunner <- function(experiment, scenario) {
  bound <- if (is.null(experiment$bound) || is.na(experiment$bound)) Inf else experiment$bound
  say("run", experiment$instance, sprintf("%.17g", bound),
      unlist(experiment$configuration[scenario$parameters$names]))
  reply <- readLines(replies, n = 1L)
  if (length(reply) == 0L || reply == "stop") {
    say_leader()
    quit(save = "no")
  }
  figures <- as.numeric(strsplit(reply, " ", fixed = TRUE)[[1L]])
  list(cost = figures[1L], time = figures[2L])
}

say_best(irace(scenario))

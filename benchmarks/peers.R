# The peers in R, with default settings and the protocol of peers.py:
#   Rscript peers.R grf|policytree FOLDER ...
arguments <- commandArgs(trailingOnly = TRUE)
invisible(loadNamespace("grf"))
for (folder in arguments[-1]) {
  study <- read.csv(file.path(folder, "study.csv"))
  people <- as.matrix(read.csv(file.path(folder, "people.csv")))
  x <- as.matrix(study[colnames(people)])
  spent <- system.time({
    forest <- grf::multi_arm_causal_forest(x, study$y, factor(study$arm), num.threads = 1, seed = 1)
    if (arguments[1] == "policytree") {
      tree <- policytree::policy_tree(x, policytree::double_robust_scores(forest), verbose = FALSE)
    }
  })
  cat(spent[["user.self"]] + spent[["sys.self"]], "\n")
  effects <- if (arguments[1] == "policytree") {
    diag(max(study$arm) + 1)[predict(tree, people), ]
  } else {
    cbind(0, predict(forest, people, num.threads = 1)$predictions[, , 1])
  }
  write.table(effects, file.path(folder, "effects.csv"), sep = ",", row.names = FALSE, col.names = FALSE)
}

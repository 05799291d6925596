from pages.shared import widgets

widgets.header("results", "")

from pages.shared import widgets

widgets.header("data", "")

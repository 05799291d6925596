from pages.shared import widgets

widgets.header("checks", "")

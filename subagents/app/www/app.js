// The clock tells the time where the user is, unless it is asked about another place.
$(document).on("shiny:connected", () => {
  Shiny.setInputValue("time_zone", Intl.DateTimeFormat().resolvedOptions().timeZone);
});

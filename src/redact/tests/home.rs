use crate::redact::Redactor;

fn shorten(home: &str, text: &str) -> String {
    Redactor::new(Some(home.as_ref())).redact(text)
}

#[test]
fn home_folder_becomes_a_tilde() {
    assert_eq!(shorten("/home/ada/", "see /home/ada/src"), "see ~/src");
}

#[test]
fn path_that_only_contains_the_home_folder_is_kept() {
    let text = r"/home/adam /backup/home/ada C:\Users\adam D:\Users\ada";
    assert_eq!(shorten("/home/ada", text), text);
    assert_eq!(shorten(r"C:\Users\ada", text), text);
}

#[test]
fn every_windows_spelling_is_the_home_folder() {
    for home in [r"C:\Users\ada", "/c/Users/ada"] {
        for spelling in [
            r"C:\Users\ada",
            r"C:\\Users\\ada",
            r"c:\USERS\Ada",
            "C:/Users/ada",
            "/c/Users/ada",
            "/mnt/c/Users/ada",
            "/cygdrive/c/Users/ada",
        ] {
            assert_eq!(shorten(home, &format!("in {spelling}/x")), "in ~/x");
        }
    }
}

#[test]
fn home_folder_is_found_in_a_file_url() {
    let url = "file:///c%3A/Users/Zo%C3%AB%20Li/x";
    assert_eq!(shorten(r"C:\Users\Zoë Li", url), "file:///~/x");
}

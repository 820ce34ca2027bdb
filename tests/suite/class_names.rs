//! `--label-map` with tables and lists of names.

use tfr_mount::{FeatureKey, Options, Table};

use crate::support::*;

/// Each class as `id=name`, or the refusal.
fn read(file_name: &str, content: impl AsRef<[u8]>) -> Result<String, String> {
    let scratch = Scratch::with([example([("label", ints([1]))])]);
    let mut options = Options::default();
    options.index_dir = Some(scratch.path("cache"));
    options.label_map = Some(scratch.write(file_name, content));
    let table = Table::open(&[scratch.path("data")], &options).map_err(|error| error.to_string())?;
    let names = table.class_names(&FeatureKey::new("label")).unwrap();
    Ok(names.iter().map(|(id, name)| format!("{id}={name}")).collect::<Vec<_>>().join("|"))
}

#[test]
fn every_form_gives_the_same_names() {
    for text in [
        "index,mid,display_name\n0,/m/09x0r,\"heron, grey\"\n1,/m/05zp,café\n2,/t/dd01,kite\n",
        "index,id,name\n0,a1,\"heron, grey\"\n1,b2,café\n2,c3,kite",
        "Index,Count,GraphId,Name,About\n1,7,/m/1,café,\"A {place}.\nid: 1\"\n0,9,/m/0,\"heron, grey\",\n2,5,/m/2,kite,x",
        "id;name\n0;heron, grey\n1;café\n\n2;kite\n;\n",
        "sep=;\nBirds and more;;\n;;\nClass ID;Class Name;\n0;heron, grey;\n1;café;\n2;kite;\n",
        "name\tid\nheron, grey\t0\ncafé\t1.0\nkite\t2\n",
        "Nummer;Bezeichnung\n0;heron, grey\n1;café\n2;kite\n",
        ",name\n0,\"heron, grey\"\n1,café\n2,kite\n",
        "\"0\",\"heron, grey\"\n\"1\",\"café\"\n\"2\",\"kite\"\n",
        "kite,2\n\"heron, grey\",0\n café , 1\n",
        "0,/m/09x0r,\"heron, grey\"\n1,/m/05zp,café\n2,/t/dd01,kite\n",
        "n01440764\theron, grey\nn01443537\tcafé\nn01484850\tkite\n",
        "name,colour\n\"heron, grey\",red\ncafé,blue\nkite,green\n",
        "0:heron, grey\n1:café\n2:kite\n",
        "0 heron, grey\n1 café\n2  kite\n",
        "heron, grey\ncafé\nkite\n\n",
        "# Classes\n\nheron, grey\n\ncafé\n\nkite",
        "class_name\n\"heron, grey\"\ncafé\nkite\n",
    ] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into(), text.replace('\n', "\r").into_bytes(), windows.into_bytes(), utf16] {
            assert_eq!(read("c.csv", bytes).as_deref(), Ok("0=heron, grey|1=café|2=kite"), "{text}");
        }
    }
}

#[test]
fn names_that_look_like_something_else_stay_names() {
    for (text, expected) in [
        (
            "tench, Tinca tinca\ngoldfish, Carassius auratus\n",
            "0=tench, Tinca tinca|1=goldfish, Carassius auratus",
        ),
        ("7\n3\n", "0=7|1=3"),
        ("item\nidea\n12\" pizza\n", "0=item|1=idea|2=12\" pizza"),
        ("[PAD]\n7 up\ncola\n", "0=[PAD]|1=7 up|2=cola"),
        ("id,name\n1,10\n5,20\n", "1=10|5=20"),
        ("label,class\n1,cat\n5,\n", "1=cat|5=5"),
    ] {
        assert_eq!(read("names.txt", text).as_deref(), Ok(expected), "{text}");
    }
}

#[test]
fn what_could_be_read_in_two_ways_is_refused_with_its_line() {
    for (text, cause) in [
        ("index,id,name\n0,1,cat\n1,2,dog\n", "line 2: column 1 or column 2 may be the id"),
        ("0,cat,animal\n1,oak,plant\n", "line 1: several columns may be the name"),
        ("0,cat\n1,heron, grey\n", "line 2: several columns may be the name"),
        ("id,name\n0,cat\n\n1,heron, grey\n", "line 4: it has more columns than the header"),
        ("0,cat\n1,dog\nx,bird\n", "line 3: 'x' is no id"),
        ("O,cat\n1,dog\n2,bird\n", "line 1: 'O' is no id"),
        ("NaN,cat\n1,dog\n2,bird\n", "line 1: 'NaN' is no id"),
        ("0,\n1,\n", "a column of ids, and none of names"),
        ("0,cat\n-1,dog\n", "line 2: '-1' is no id"),
        ("0,cat\n0,dog\n", "line 2: the id 0 has another name"),
        ("id,name\n0,\"cat\n1,dog\n", "line 2: the closing quote is missing"),
        ("name,count\ncat,5\ndog,9\n", "line 1: 'count' may be the id"),
        ("cat,dog,bird\n", "line 1: it has 3 columns, and none holds ids"),
        ("cat\ndog\n\nbird\n", "line 3: it is blank"),
        ("1 star\n2 stars\n", "line 1: its number may be an id or a part of the name"),
        ("name\naddress\n", "line 1: 'name' may be a header or the class 0"),
        ("{\"0\": \"cat\"}", "JSON, YAML and XML are not read"),
        ("[\n\"cat\",\n\"dog\"\n]", "looks like code"),
        ("PK\x03\x04", "workbook"),
        ("\n", "it names no class"),
    ] {
        assert_says(&read("names.txt", text).unwrap_err(), &["names.txt", cause]);
    }
}

#[test]
fn a_mistyped_label_map_is_no_list_of_names() {
    for (text, cause) in [
        ("item {\n id: 1\n name: cat\n}\n", "line 3: expected a name in quotes"),
        ("itme { id: 1, name: 'cat' }\n", "it has no `item"),
        ("item\n id: 1\n name: 'cat'\n", "expected : after item"),
        ("// pets\nitem { id: 1 name: 'cat' }\n", "line 1: expected a field's name"),
    ] {
        for file_name in ["map.pbtxt", "map.txt", "map"] {
            assert_says(&read(file_name, text).unwrap_err(), &[cause]);
        }
    }
}

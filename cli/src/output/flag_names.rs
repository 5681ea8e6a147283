//! The library's messages name its own settings. Here they become the flags that set them.

use std::borrow::Cow;

const FLAGS: [(&str, &str); 21] = [
    ("`Compare::keep_samples`", "--show-records"),
    ("`Compare::strict`", "--strict"),
    ("`InventoryOptions::decryption_key`", "--decryption-key"),
    ("`Limits::max_batch_bytes`", "--max-batch-bytes"),
    ("`Limits::max_expanded_bytes`", "--max-expanded-bytes"),
    ("`Limits::max_faults`", "--max-faults"),
    ("`Limits::max_file_bytes`", "--max-file-bytes"),
    ("`Limits::max_members`", "--max-members"),
    ("`Limits::max_nesting`", "--max-nesting"),
    ("`Limits::max_window_bytes`", "--max-window-bytes"),
    ("`Pills::expect_values`", "--expect or --schema"),
    ("`Pills::large_batch_bytes`", "--large-batch"),
    ("`Pills::large_expanded_bytes`", "--large-expanded"),
    ("`Pills::large_record_bytes`", "--large-record"),
    ("`Pills::registry`", "--registry"),
    ("`Salvage::accept_loss`", "--accept-loss"),
    ("`Salvage::as_topic`", "--as-topic"),
    ("`Salvage::fix_bits`", "--fix-bits"),
    ("`Salvage::for_cluster`", "--for-cluster"),
    ("`Salvage::partitions_only`", "--topic and --partition"),
    ("`Salvage::plan`'s copies", "--from"),
];

pub fn of(message: &str) -> Cow<'_, str> {
    if !message.contains("::") {
        return message.into();
    }
    FLAGS
        .iter()
        .fold(message.to_owned(), |text, (setting, flag)| text.replace(setting, flag))
        .into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_catalogue_names_no_setting_that_has_no_flag() {
        for code in kfsck::Code::all() {
            for text in [code.meaning(), code.harmless_causes(), code.next_step()] {
                assert!(!super::of(text).contains("::"), "{code}: {text}");
            }
        }
    }
}

// Uploads to the gallery. The section is drawn again as each picture arrives.
import { receiveFiles, uploadAll } from "../pictures.js";

export default function (section) {
  const { session } = section.closest("[data-session]").dataset;
  receiveFiles(section, (files) => uploadAll(session, files, section.querySelector(".gallery-upload .status")));
}

// What the signed-in token may do. This only hides buttons: the server checks each request.

export function viewerOf({ name, role, user }) {
  const review = role === "reviewer" || role === "admin";
  const curate = review && user === null;
  return {
    name, role, user,
    may: {
      review,
      teach: curate,
      revert: curate,
      retire: (lesson) => curate || (review && lesson.user === user),
      readAcross: role === "admin" && user === null,
    },
  };
}
